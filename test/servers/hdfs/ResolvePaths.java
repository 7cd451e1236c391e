import java.io.File;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;

/** Takes pairs of a directory with site files and a path, and prints the URL that Hadoop makes of each path. */
public class ResolvePaths {
  public static void main(String[] args) {
    for (int at = 0; at < args.length; at += 2) {
      try {
        URI uri = resolve(new File(args[at]), new Path(args[at + 1])).toUri();
        System.out.println(uri.getScheme() + "://" + (uri.getAuthority() == null ? "" : uri.getAuthority()) + uri.getPath());
      } catch (Exception error) {
        System.out.println("refused");
      }
    }
  }

  static Path resolve(File directory, Path path) throws Exception {
    FileSystem.closeAll();
    Configuration conf = new HdfsConfiguration();
    conf.setClassLoader(new URLClassLoader(new URL[] {directory.toURI().toURL()}) {
      @Override
      public URL getResource(String name) {
        return name.endsWith("-default.xml") ? super.getResource(name) : findResource(name);
      }
    });
    FileSystem fs = path.getFileSystem(conf);
    if (!fs.getScheme().equals("viewfs")) return fs.makeQualified(path);
    // A view resolves only what exists.
    fs.mkdirs(path);
    return fs.resolvePath(path);
  }
}
