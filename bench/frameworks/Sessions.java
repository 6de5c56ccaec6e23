// What both frameworks' jobs share: the events of seriate-bench --dump, and the digest that it makes of their sessions.
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;

public class Sessions {
  public static class Event {
    static final int BYTES = 32;
    public long key, time, id;
    public int accessPoint, step;

    /** Takes the next event from a little-endian buffer. */
    static Event read(ByteBuffer from) {
      Event e = new Event();
      e.key = from.getLong(); e.time = from.getLong(); e.id = from.getLong();
      e.accessPoint = from.getInt(); e.step = from.getInt();
      return e;
    }
  }

  static long sum, sessions, events, started, finished;

  static void digest(List<Event> session) {
    session.sort((a, b) -> a.time != b.time ? Long.compare(a.time, b.time) : Long.compare(a.id, b.id));
    long h = 0;
    for (Event e : session) h = h * 31 + e.id;
    h = (h ^ (h >>> 30)) * 0xbf58476d1ce4e5b9L;
    h = (h ^ (h >>> 27)) * 0x94d049bb133111ebL;
    sum += h ^ (h >>> 31);
    sessions++;
    events += session.size();
  }

  /** The line that ./compare reads: nanoseconds an event, the digest, and the number of sessions. */
  static void report() {
    System.out.printf(Locale.ROOT, "%.1f %016x %d%n", (finished - started) / (double) events, sum, sessions);
  }
}
