import java.nio.file.*;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Send URL queue|topic NAME (kinds | fleeting | dead | file PATH | lines FROM TO) */
public class Send {
  public static void main(String[] args) throws Exception {
    Connection connection = new ActiveMQConnectionFactory(args[0]).createConnection();
    connection.start();
    Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
    Destination destination = args[1].equals("queue") ? session.createQueue(args[2]) : session.createTopic(args[2]);
    MessageProducer producer = session.createProducer(destination);
    producer.setDisableMessageTimestamp(true);
    if (args[3].equals("kinds")) sendKinds(session, producer);
    else if (args[3].equals("fleeting")) {
      producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
      Message empty = session.createTextMessage("");
      empty.setStringProperty("all", "there is");
      producer.send(empty);
      producer.send(session.createTextMessage("next"));
    } else if (args[3].equals("dead")) {
      MessageConsumer consumer = session.createConsumer(destination);
      System.out.println(((MapMessage) consumer.receive(60_000)).getString("kept"));
      System.out.println(consumer.receive(60_000) instanceof ObjectMessage);
    } else if (args[3].equals("file")) {
      int sent = 0;
      for (String line : Files.readAllLines(Path.of(args[4]))) {
        producer.send(session.createTextMessage(line));
        if (++sent % 1000 == 0) session.commit();
      }
    } else {
      for (int n = Integer.parseInt(args[4]); n <= Integer.parseInt(args[5]); n++) {
        Message message = session.createTextMessage("line " + n);
        message.setIntProperty("n", n);
        producer.send(message);
        if (n % 5000 == 0) session.commit();
      }
    }
    session.commit();
    connection.close();
  }

  static void sendKinds(Session session, MessageProducer producer) throws JMSException {
    Message text = session.createTextMessage("zw\u00f6lf");
    text.setStringProperty("note", "a:b\\new \u00fc\r ");
    text.setStringProperty("priority", "high");
    text.setLongProperty("timestamp", 5);
    text.setJMSCorrelationID("not a property");
    producer.send(text);
    MapMessage map = session.createMapMessage();
    map.setString("kept", "whole");
    producer.send(map);
    producer.send(session.createObjectMessage("object"));
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] {0, (byte) 0xff, 'b'});
    producer.send(bytes);
    producer.send(session.createBytesMessage());
  }
}
