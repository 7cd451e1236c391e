import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.hadoop.ParquetReader;
import org.apache.parquet.hadoop.example.GroupReadSupport;

/** Prints each record of the files that a glob matches, after its directory, as Java's own readers see it. */
public class ReadFiles {
  public static void main(String[] args) throws Exception {
    var out = new java.io.PrintStream(System.out, true, "UTF-8");
    var configuration = new Configuration();
    var glob = new Path(args[0]);
    var fs = glob.getFileSystem(configuration);
    for (var status : fs.globStatus(glob)) {
      var path = status.getPath();
      var directory = path.getParent().getName() + "\t";
      if (path.getName().endsWith(".parquet")) {
        try (var reader = ParquetReader.builder(new GroupReadSupport(), path).withConf(configuration).build()) {
          for (Group row; (row = reader.read()) != null; ) {
            var cells = row.toString().trim().replaceAll("\\s*\n\\s*", ", ");
            out.println(directory + "{\"id\": " + row.getLong("id", 0) + ", \"cells\": \"" + cells + "\"}");
          }
        }
      } else {
        try (var reader = new DataFileStream<>(fs.open(path), new GenericDatumReader<>())) {
          for (Object record : reader) out.println(directory + record);
        }
      }
    }
  }
}
