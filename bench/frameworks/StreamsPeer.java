// The same work with Kafka Streams' session windows: one thread and partition, RocksDB, no changelog, no commits.
// Usage: StreamsPeer close|suppress FILE GAP MAX_DELAY, with brokers at SERIATE_TEST_KAFKA. Its two ways to give each
// session once are:
//   close:    EmitStrategy.onWindowClose, which finds the closed sessions in the store
//   suppress: a buffer on the heap, which holds each session's latest update until the window closes
// Its in-memory session store is left out: for each event it looks through the end times of all keys' sessions.
import java.io.*;
import java.nio.*;
import java.nio.file.Path;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.SessionStore;

public class StreamsPeer extends Sessions {
  static final String TOPIC = "events", BROKERS = System.getenv("SERIATE_TEST_KAFKA");

  // Stream time moves only with records, so an end mark follows the events, long after them. Closed sessions are looked
  // for once a second, and only when a record comes, so the mark is repeated until they are out.
  static final long END = -1;
  static ProducerRecord<Long, byte[]> endMark;
  static volatile long lastEndMark;

  /** The clock starts at the first record, and stands still while the job only waits between end marks. */
  static void keepTime(long key) {
    if (started == 0) started = System.nanoTime();
    if (key != END || finished != 0) return;
    long now = System.nanoTime();
    if (lastEndMark != 0) started += now - lastEndMark;
    lastEndMark = now;
  }

  static KafkaProducer<Long, byte[]> producer() {
    Map<String, Object> config = Map.of("bootstrap.servers", BROKERS, "batch.size", 500_000, "linger.ms", 50);
    return new KafkaProducer<>(config, new LongSerializer(), new ByteArraySerializer());
  }

  static ByteBuffer view(byte[] bytes) { return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN); }

  // A session is its events' bytes, one after another, so that storing it takes no conversion.
  static byte[] join(Long key, byte[] first, byte[] second) {
    byte[] both = Arrays.copyOf(first, first.length + second.length);
    System.arraycopy(second, 0, both, first.length, second.length);
    return both;
  }

  /** Gives the number of events. */
  static long fillTopic(String file, long wait) throws Exception {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", BROKERS))) {
      admin.createTopics(List.of(new NewTopic(TOPIC, 1, (short) 1).configs(Map.of("min.insync.replicas", "1")))).all().get();
    }
    long count = 0, newest = 0;
    try (var producer = producer(); var in = new BufferedInputStream(new FileInputStream(file))) {
      for (byte[] bytes; (bytes = in.readNBytes(Event.BYTES)).length > 0; count++) {
        Event e = Event.read(view(bytes));
        newest = Math.max(newest, e.time);
        producer.send(new ProducerRecord<>(TOPIC, e.key, bytes));
      }
      endMark = new ProducerRecord<>(TOPIC, END, view(new byte[Event.BYTES]).putLong(8, newest + wait + 1).array());
      producer.send(endMark).get();
    }
    return count;
  }

  public static void main(String[] args) throws Exception {
    long gap = Long.parseLong(args[2]), maxDelay = Long.parseLong(args[3]);
    long total = fillTopic(args[1], gap + maxDelay);

    StreamsBuilder builder = new StreamsBuilder();
    SessionWindowedKStream<Long, byte[]> windows = builder
        .stream(TOPIC, Consumed.with(Serdes.Long(), Serdes.ByteArray())
            .withTimestampExtractor((record, unused) -> view((byte[]) record.value()).getLong(8)))
        .peek((key, event) -> keepTime(key))
        .groupByKey()
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(Duration.ofMillis(gap), Duration.ofMillis(maxDelay)));
    var store = Materialized.<Long, byte[], SessionStore<Bytes, byte[]>>with(Serdes.Long(), Serdes.ByteArray())
        .withLoggingDisabled().withCachingDisabled().withRetention(Duration.ofMillis(4 * (gap + maxDelay)));
    boolean suppress = args[0].equals("suppress");
    if (!suppress) windows = windows.emitStrategy(EmitStrategy.onWindowClose());
    KTable<Windowed<Long>, byte[]> table = windows.aggregate(
        () -> new byte[0], (key, event, held) -> join(key, held, event), StreamsPeer::join, store);
    if (suppress) table = table.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded().withLoggingDisabled()));

    CompletableFuture<Void> done = new CompletableFuture<>();
    table.toStream().foreach((window, bytes) -> {
      if (bytes == null) return;  // a session that was merged into another
      List<Event> session = new ArrayList<>();
      for (ByteBuffer rest = view(bytes); rest.hasRemaining(); ) session.add(Event.read(rest));
      digest(session);
      if (events < total) return;
      finished = System.nanoTime();
      done.complete(null);
    });

    Properties config = new Properties();
    config.putAll(Map.of("application.id", "peer", "bootstrap.servers", BROKERS, "commit.interval.ms", 3_600_000,
        "state.dir", Path.of(args[1]).resolveSibling("state").toString()));
    try (KafkaStreams streams = new KafkaStreams(builder.build(), config); var producer = producer()) {
      streams.setUncaughtExceptionHandler(error -> {
        done.completeExceptionally(error);
        return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
      });
      streams.start();
      for (; !done.isDone(); Thread.sleep(100)) {
        if (lastEndMark != 0) producer.send(endMark);
      }
      done.get();
    }
    report();
  }
}
