import java.util.Arrays;

/** Runs the main class that is its first argument. The Jetty in Hadoop 3.1 refuses a Java version of four numbers. */
public class Daemon {
  public static void main(String[] args) throws Exception {
    System.setProperty("java.version", String.valueOf(Runtime.version().feature()));
    Class.forName(args[0]).getMethod("main", String[].class).invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
  }
}
