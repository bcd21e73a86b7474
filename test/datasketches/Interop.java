import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.Scanner;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import org.apache.datasketches.hll.HllSketch;
import org.apache.datasketches.hll.TgtHllType;
import org.apache.datasketches.kll.KllDoublesSketch;
import org.apache.datasketches.kll.KllFloatsSketch;
import org.apache.datasketches.memory.Memory;
import org.apache.datasketches.quantiles.DoublesSketch;
import org.apache.datasketches.quantiles.DoublesUnion;
import org.apache.datasketches.theta.SetOperation;
import org.apache.datasketches.theta.Sketches;
import org.apache.datasketches.theta.UpdateSketch;
import org.apache.datasketches.tuple.arrayofdoubles.ArrayOfDoublesSetOperationBuilder;
import org.apache.datasketches.tuple.arrayofdoubles.ArrayOfDoublesSketches;
import org.apache.datasketches.tuple.arrayofdoubles.ArrayOfDoublesUpdatableSketchBuilder;
import org.apache.druid.hll.HyperLogLogCollector;

/**
 * "write LGK COUNT..." prints sketches of known streams as lines of type, size, count, base64 and figures.
 * "read" takes lines of type and base64, and prints the figures that the Java libraries find in each.
 */
public class Interop {
  public static void main(String[] args) {
    if (args[0].equals("read")) {
      for (Scanner in = new Scanner(System.in); in.hasNext(); ) {
        System.out.println(figures(in.next(), Base64.getDecoder().decode(in.next())));
      }
      return;
    }
    int lgK = Integer.parseInt(args[1]);
    for (int i = 2; i < args.length; i++) {
      writeDistinct(lgK, Integer.parseInt(args[i]));
      writeQuantiles(1 << Math.min(lgK - 1, 7), Integer.parseInt(args[i]));
    }
  }

  static void stream(int count, Consumer<String> text, LongConsumer whole, DoubleConsumer fraction) {
    for (int i = 0; i < count; i++) {
      switch (i % 3) {
        case 0 -> text.accept("value " + i + "\u00e9\ud83d\ude00");
        case 1 -> whole.accept(-i);
        default -> fraction.accept(i / 4.0);
      }
    }
  }

  static void writeDistinct(int lgK, int count) {
    for (TgtHllType target : TgtHllType.values()) {
      var hll = new HllSketch(lgK, target);
      stream(count, s -> hll.update(s.toCharArray()), hll::update, hll::update);
      print("HLLSketch", lgK, count, hll.toCompactByteArray(), hll.toUpdatableByteArray());
    }

    var theta = UpdateSketch.builder().setNominalEntries(1 << lgK).build();
    stream(count, theta::update, theta::update, theta::update);
    print("thetaSketch", lgK, count, theta.toByteArray(), theta.compact().toByteArray(),
        theta.compact(false, null).toByteArray(), theta.compact().toByteArrayCompressed());

    var tuple = new ArrayOfDoublesUpdatableSketchBuilder().setNominalEntries(1 << lgK).setNumberOfValues(2).build();
    double[] row = {1, 2.5};
    stream(count, v -> tuple.update(v, row), v -> tuple.update(v, row), v -> tuple.update(v, row));
    print("arrayOfDoublesSketch", lgK, count, tuple.toByteArray(), tuple.compact().toByteArray());

    var unique = HyperLogLogCollector.makeLatestCollector();
    var murmur = Hashing.murmur3_128();
    stream(count, s -> unique.add(murmur.hashString(s, UTF_8).asBytes()), v -> unique.add(murmur.hashLong(v).asBytes()),
        v -> unique.add(murmur.hashLong(Double.doubleToLongBits(v)).asBytes()));
    print("hyperUnique", 11, count, unique.toByteArray());
  }

  static void writeQuantiles(int k, int count) {
    var classic = DoublesSketch.builder().setK(k).build();
    var doubles = KllDoublesSketch.newHeapInstance(k);
    var floats = KllFloatsSketch.newHeapInstance(k);
    for (int i = 0; i < count; i++) {
      long value = i * 1000003L % count;
      classic.update(value);
      doubles.update(value);
      floats.update(value);
    }
    print("quantilesDoublesSketch", k, count, classic.toByteArray(true), classic.toByteArray(false));
    print("KllDoublesSketch", k, count, doubles.toByteArray());
    print("KllFloatsSketch", k, count, floats.toByteArray());
  }

  static void print(String type, int size, int count, byte[]... images) {
    for (byte[] image : images) {
      System.out.println(type + " " + size + " " + count + " " + Base64.getEncoder().encodeToString(image) + " " + figures(type, image));
    }
  }

  static String join(double... figures) {
    return Arrays.stream(figures).mapToObj(Double::toString).collect(Collectors.joining(" "));
  }

  /** Each sketch is also merged with itself, which makes the library look at all of its bytes. */
  static String figures(String type, byte[] image) {
    Memory memory = Memory.wrap(image);
    switch (type) {
      case "HLLSketch" -> {
        var s = HllSketch.heapify(memory);
        var union = new org.apache.datasketches.hll.Union(s.getLgConfigK());
        union.update(s);
        union.update(HllSketch.wrap(memory));
        return join(s.getEstimate(), s.getLowerBound(2), s.getUpperBound(2), union.getCompositeEstimate());
      }
      case "thetaSketch" -> {
        var s = Sketches.heapifySketch(memory);
        var both = SetOperation.builder().buildIntersection().intersect(s, s);
        return join(both.getEstimate(), s.getLowerBound(2), s.getUpperBound(2));
      }
      case "arrayOfDoublesSketch" -> {
        var s = ArrayOfDoublesSketches.heapifySketch(memory);
        var union = new ArrayOfDoublesSetOperationBuilder().setNominalEntries(1 << 16).setNumberOfValues(2).buildUnion();
        union.union(s);
        union.union(s);
        var twice = union.getResult();
        double sum = Arrays.stream(twice.getValues()).mapToDouble(row -> row[1]).sum();
        return join(s.getEstimate(), s.getLowerBound(2), s.getUpperBound(2), sum / 2 / twice.getTheta());
      }
      case "hyperUnique" -> {
        return join(HyperLogLogCollector.makeLatestCollector().fold(ByteBuffer.wrap(image)).estimateCardinality());
      }
      case "quantilesDoublesSketch" -> {
        var s = DoublesSketch.heapify(memory);
        var union = DoublesUnion.builder().setMaxK(s.getK()).build();
        union.union(s);
        union.union(s);
        return s.isEmpty() ? "0" : join(union.getResult().getN() / 2, s.getMinItem(), s.getMaxItem(), s.getQuantile(0.5), s.getRank(s.getN() / 4));
      }
      case "KllDoublesSketch" -> {
        var s = KllDoublesSketch.heapify(memory);
        var union = KllDoublesSketch.heapify(memory);
        union.merge(s);
        return s.isEmpty() ? "0" : join(union.getN() / 2, s.getMinItem(), s.getMaxItem(), s.getQuantile(0.5), s.getRank(s.getN() / 4));
      }
      case "KllFloatsSketch" -> {
        var s = KllFloatsSketch.heapify(memory);
        var union = KllFloatsSketch.heapify(memory);
        union.merge(s);
        return s.isEmpty() ? "0" : join(union.getN() / 2, s.getMinItem(), s.getMaxItem(), s.getQuantile(0.5), s.getRank(s.getN() / 4));
      }
      default -> throw new IllegalArgumentException(type);
    }
  }
}
