/** Orbits SOFTENING: bodies under gravity, for five minutes. With 0, each pulls itself by 0/0. */
public class Orbits {
    public static void main(String[] arguments) {
        double softening = Double.parseDouble(arguments[0]);
        double[] x = new java.util.Random(5).doubles(500).toArray(), v = new double[x.length];

        long steps = System.getenv("BRIEF") == null ? Long.MAX_VALUE : 200;

        for (long end = System.nanoTime() + 300_000_000_000L; System.nanoTime() < end && steps-- > 0;)
            advance(x, v, softening);
        System.out.println(java.util.Arrays.toString(x));
    }

    static void advance(double[] x, double[] v, double softening) {
        for (int i = 0; i < x.length; i++) {
            for (double other : x) {
                double d = other - x[i], square = d * d + softening;
                v[i] += 1e-6 * d / (square * Math.sqrt(square));
            }
            x[i] += 1e-3 * v[i];
        }
    }
}
