import java.io.File;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;

/** Prints the body of each event in an Avro container file. */
class PrintBodies {
  public static void main(String[] args) throws Exception {
    for (GenericRecord event : new DataFileReader<GenericRecord>(new File(args[0]), new GenericDatumReader<>())) {
      System.out.println(StandardCharsets.UTF_8.decode((ByteBuffer) event.get("body")));
    }
  }
}
