import java.util.TimeZone;

/** Prints an id with its offsets in January and July 2024: the default zone, or with an argument each known one. */
public class LocalZone {
  static void print(TimeZone zone) {
    System.out.println(zone.getID() + " " + zone.getOffset(1705276800000L) + " " + zone.getOffset(1721001600000L));
  }

  public static void main(String[] args) {
    if (args.length == 0) print(TimeZone.getDefault());
    else for (String id : TimeZone.getAvailableIDs()) print(TimeZone.getTimeZone(id));
  }
}
