// The same work on Apache Flink, in its fastest setting: one chained task, object reuse, no shuffle, no checkpoints.
// Usage: FlinkPeer rocksdb|heap|window FILE GAP MAX_DELAY. FILE holds the events of seriate-bench --dump.
//   rocksdb: list state and a timer for each event (the design that Cisco began with)
//   heap:    a HashMap outside managed state, timers rounded to a second (the design that Cisco ended with)
//   window:  Flink's own session windows
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.*;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.*;
import org.apache.flink.configuration.*;
import org.apache.flink.streaming.api.datastream.*;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.source.legacy.ParallelSourceFunction;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

public class FlinkPeer extends Sessions {
  record Replay(String file, long maxDelay) implements ParallelSourceFunction<Event> {
    public void run(SourceContext<Event> out) throws Exception {
      ByteBuffer block = ByteBuffer.allocateDirect(32 * 1024).order(ByteOrder.LITTLE_ENDIAN);
      long newest = 0;
      started = System.nanoTime();
      try (FileChannel in = FileChannel.open(Path.of(file))) {
        while (in.read(block.clear()) > 0) {
          synchronized (out.getCheckpointLock()) {
            for (block.flip(); block.hasRemaining(); ) {
              Event e = Event.read(block);
              newest = Math.max(newest, e.time);
              out.collectWithTimestamp(e, e.time);
            }
            out.emitWatermark(new Watermark(newest - maxDelay - 1));
          }
        }
      }
      out.emitWatermark(Watermark.MAX_WATERMARK);
      finished = System.nanoTime();
    }
    public void cancel() {}
  }

  static class InState extends KeyedProcessFunction<Long, Event, Long> {
    final long gap;
    transient ListState<Event> held;
    transient ValueState<Long> last;
    InState(long gap) { this.gap = gap; }
    public void open(OpenContext c) {
      held = getRuntimeContext().getListState(new ListStateDescriptor<>("held", Event.class));
      last = getRuntimeContext().getState(new ValueStateDescriptor<>("last", Long.class));
    }
    public void processElement(Event e, Context c, Collector<Long> out) throws Exception {
      held.add(e);
      Long before = last.value();
      if (before == null || before < e.time) last.update(e.time);
      c.timerService().registerEventTimeTimer(e.time + gap);
    }
    public void onTimer(long time, OnTimerContext c, Collector<Long> out) throws Exception {
      Long newest = last.value();
      if (newest == null || newest + gap > time) return;
      List<Event> session = new ArrayList<>();
      held.get().forEach(session::add);
      digest(session);
      held.clear();
      last.clear();
    }
  }

  static class OnHeap extends KeyedProcessFunction<Long, Event, Long> {
    static class Held { long last; ArrayList<Event> events = new ArrayList<>(); }
    final long gap;
    final HashMap<Long, Held> keys = new HashMap<>();
    OnHeap(long gap) { this.gap = gap; }
    long due(long time) { return ((time + gap) / 1_000_000 + 1) * 1_000_000; }
    public void processElement(Event e, Context c, Collector<Long> out) {
      Held h = keys.get(e.key);
      if (h == null) {
        keys.put(e.key, h = new Held());
        c.timerService().registerEventTimeTimer(due(e.time));
      }
      h.last = Math.max(h.last, e.time);
      h.events.add(e);
    }
    public void onTimer(long time, OnTimerContext c, Collector<Long> out) {
      Held h = keys.get(c.getCurrentKey());
      if (h.last + gap > c.timerService().currentWatermark()) c.timerService().registerEventTimeTimer(due(h.last));
      else digest(keys.remove(c.getCurrentKey()).events);
    }
  }

  static class InWindow extends ProcessWindowFunction<Event, Long, Long, TimeWindow> {
    public void process(Long key, Context c, Iterable<Event> window, Collector<Long> out) {
      List<Event> session = new ArrayList<>();
      window.forEach(session::add);
      digest(session);
    }
  }

  public static void main(String[] args) throws Exception {
    String design = args[0];
    long gap = Long.parseLong(args[2]);
    Configuration config = new Configuration();
    config.set(StateBackendOptions.STATE_BACKEND, design.equals("rocksdb") ? "rocksdb" : "hashmap");
    config.set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.parse(design.equals("rocksdb") ? "2g" : "64m"));
    config.set(PipelineOptions.OBJECT_REUSE, true);
    config.setString("heartbeat.timeout", "600000");
    for (String option : List.of("jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address"))
      config.setString(option, "localhost");
    StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(1, config);
    KeyedStream<Event, Long> keyed = DataStreamUtils.reinterpretAsKeyedStream(
        env.addSource(new Replay(args[1], Long.parseLong(args[3]))), e -> e.key, org.apache.flink.api.common.typeinfo.Types.LONG);
    DataStream<Long> done = switch (design) {
      case "rocksdb" -> keyed.process(new InState(gap));
      case "heap" -> keyed.process(new OnHeap(gap));
      default -> keyed.window(EventTimeSessionWindows.withGap(Duration.ofMillis(gap))).process(new InWindow());
    };
    done.sinkTo(new DiscardingSink<>());
    env.execute();
    report();
  }
}
