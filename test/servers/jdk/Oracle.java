import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.text.SimpleDateFormat;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.TimeZone;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;

/** Answers one question a line. Fields are in Base64 and separated by commas; "-" is null and "!" an exception. */
public class Oracle {
  static List<String> answer(String[] question) throws Exception {
    List<String> fields = new ArrayList<>();
    if (question[0].equals("find")) {
      Matcher matcher = Pattern.compile(question[1]).matcher(question[2]);
      fields.add(String.valueOf(Pattern.matches(question[1], question[2])));
      if (matcher.find()) for (int group = 0; group <= matcher.groupCount(); group++) fields.add(matcher.group(group));
    } else if (question[0].equals("replace")) {
      fields.add(question[2].replaceAll(question[1], question[3]));
    } else if (question[1].equals("joda")) {
      var format = DateTimeFormat.forPattern(question[2]).withLocale(Locale.US).withZone(DateTimeZone.forID(question[3]));
      fields.add(question[0].equals("format") ? format.print(Long.parseLong(question[4])) : "" + format.parseDateTime(question[4]).getMillis());
    } else {
      var format = new SimpleDateFormat(question[2], Locale.US);
      format.setTimeZone(TimeZone.getTimeZone(question[3]));
      format.setLenient(false);
      fields.add(question[0].equals("format") ? format.format(new Date(Long.parseLong(question[4]))) : "" + format.parse(question[4]).getTime());
    }
    return fields;
  }

  public static void main(String[] args) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    StringBuilder output = new StringBuilder();
    for (String line; (line = input.readLine()) != null; output.append('\n')) {
      String[] question = line.split(",", -1);
      for (int at = 0; at < question.length; at++)
        question[at] = new String(Base64.getDecoder().decode(question[at]), StandardCharsets.UTF_8);
      try {
        List<String> fields = answer(question);
        fields.replaceAll(field -> field == null ? "-" : Base64.getEncoder().encodeToString(field.getBytes(StandardCharsets.UTF_8)));
        output.append(String.join(",", fields));
      } catch (Exception error) {
        output.append('!');
      }
    }
    System.out.print(output);
  }
}
