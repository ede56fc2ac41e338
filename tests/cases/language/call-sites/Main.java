import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

public class Main extends Show {
    interface Wide { double mix(long a, int b, double c, Object d, char e); }
    interface Loud { Object NOISE = noise("Loud starts"); int get(); default int twice() { return 2 * get(); } }
    interface Kept extends Supplier<String>, Serializable {}
    interface Greeter { private String secret() { return "secret"; } default Supplier<String> reveal() { return this::secret; } }
    static class Lazy { static { noise("Lazy starts"); } static int one() { return 1; } }
    static class Base { String name() { return "base"; } }
    static class Derived extends Base {
        String name() { return "derived"; }
        Supplier<String> parent() { return super::name; }
    }
    static class Copyable extends ArrayList<String> { BiConsumer<Integer, Integer> cutter() { return this::removeRange; } }
    record Noisy(String text) { public String toString() { noise("toString of " + text); return text; } }

    static Object noise(String text) { System.out.println(text); return text; }
    static long widened(long n) { return n; }
    static int fails() { throw new IllegalStateException(); }
    static <T> T same(T value) { return value; }
    private int field = 7;
    private int own(int n) { return field + n; }

    static void shape(String label, Object lambda) {
        Class<?> c = lambda.getClass();
        Function<Member[], List<String>> list = members -> Arrays.stream(members)
            .map(member -> member.toString().replace(c.getName(), "L")).sorted().toList();
        say(label, c.getName().replaceAll("0x\\p{XDigit}+", "X").replaceAll("\\$\\d+/", "\\$N/"), c.isHidden(), c.isSynthetic(),
            c.getModifiers(), c.getNestHost(), c.getInterfaces(), c.getProtectionDomain() == Main.class.getProtectionDomain(),
            list.apply(c.getDeclaredFields()), list.apply(c.getDeclaredMethods()), list.apply(c.getDeclaredConstructors()));
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    static void lambdas(long big, double real, String text, byte small) {
        Supplier<Runnable> plain = () -> () -> {};
        Supplier<IntSupplier> capturing = () -> () -> small;
        say("one instance", plain.get() == plain.get(), capturing.get() == capturing.get());
        Wide wide = (a, b, c, d, e) -> big + real + text.length() + small + a + b + c + d.hashCode() + e;
        say("wide", wide.mix(1L << 40, 2, 0.5, 9, 'a'));
        shape("plain", plain);
        shape("wide", wide);
        shape("bound", (IntUnaryOperator) new Main()::own);
        shape("serializable", (Kept) () -> text);

        value("unbox, box", () -> ((Function<Integer, Integer>) new Main()::own).apply(1));
        value("unbox null", () -> ((Function<Integer, Integer>) new Main()::own).apply(null));
        value("widen", () -> ((IntToLongFunction) Main::widened).applyAsLong(-3));
        value("unbox and widen", () -> ((Function<Character, Long>) Main::widened).apply('a'));
        value("box to an interface", () -> ((Supplier<Comparable<Integer>>) text::length).get());
        value("generic to int", () -> ((IntUnaryOperator) Main::same).applyAsInt(4));
        value("generic result", () -> ((Function<String, String>) Main::same).apply(text));
        attempt("result dropped", () -> ((LongConsumer) Main::widened).accept(big));
        value("wrong class", () -> ((Function) (Function<String, Integer>) String::length).apply(1));
        value("null receiver", () -> ((ToIntFunction<String>) String::length).applyAsInt(null));
        value("interface", () -> ((ToIntFunction<List<?>>) List::size).applyAsInt(List.of(1, 2)));
        value("Object's, on an interface", () -> ((Function<List<?>, String>) List::toString).apply(List.of(1)));
        value("override", () -> ((Function<Base, String>) Base::name).apply(new Derived()) + new Derived().parent().get());
        value("private in an interface", () -> new Greeter() {}.reveal().get());
        value("constructor", () -> ((Function<String, StringBuilder>) StringBuilder::new).apply(text).reverse());
        value("array", () -> ((IntFunction<long[]>) long[]::new).apply(2));
        value("clone", () -> ((UnaryOperator<int[]>) int[]::clone).apply(new int[] {5}));
        value("protected", () -> { var list = new Copyable(); list.add("a"); list.cutter().accept(0, 1); return list; });
        value("caller", () -> ((Supplier<MethodHandles.Lookup>) MethodHandles::lookup).get().lookupClass().getNestHost());

        Loud loud = Lazy::one;
        noise("linked");
        say("initializers", loud.twice());
        try {
            ((IntSupplier) Main::fails).getAsInt();
        } catch (IllegalStateException e) {
            say("trace", Arrays.stream(e.getStackTrace()).map(StackTraceElement::getMethodName).toList());
        }
    }

    static void concatenations(String none, String empty, char narrow, char wide, String greek) {
        Object nothing = null, nameless = new Object() { public String toString() { return null; } };
        byte b = Byte.MIN_VALUE; short s = Short.MIN_VALUE; int i = Integer.MIN_VALUE; long l = Long.MIN_VALUE;
        float f = 1e10f; double d = -0.0; boolean yes = true, no = false;
        say("primitives", b + "," + s + "," + i + "," + l + "," + f + "," + d + "," + yes + no + narrow);
        say("nulls", none + nothing + nameless + (Integer) null, "" + none);
        say("new each time", empty + greek == greek, "" + greek == greek, (empty + empty).isEmpty());
        say("order", "<" + new Noisy("a") + 1 + new Noisy("b") + ">");
        say("marks as text", ("\1" + narrow + "\2" + i).chars().boxed().toList(), (narrow + "\0").length());
        // Text that fits Latin-1 equals a literal only if it is stored that way.
        say("coders", (narrow + "x").equals("éx"), (wide + "x").equals("€x"), ("€" + narrow + 1).equals("€é1"),
            (greek + narrow).equals("αβé"), ("\ud800" + i).charAt(0) + 0, (narrow + "x").hashCode());
        var random = new Random(5);
        for (int round = 0; round < 20_000; round++) {
            String text = "aé€".substring(0, random.nextInt(4)).repeat(random.nextInt(40));
            long number = random.nextLong() >> random.nextInt(64);
            char unit = (char) (random.nextInt(1 << 16) >> random.nextInt(12));
            var expected = new StringBuilder(text).append(number).append(" ÿ ").append(unit).append((int) number).append(text);
            if (!(text + number + " ÿ " + unit + (int) number + text).equals(expected.toString())) say("differs", expected);
        }
    }

    interface Failing {
        int CONSTANT = Integer.parseInt("none");
        void run();
        default void other() {}
    }

    public static void main(String[] args) {
        value("an interface that fails to initialize", () -> (Failing) () -> {});
        lambdas(1L << 33, 0.25, "text", (byte) -2);
        concatenations(null, "", 'é', '€', "αβ");
    }
}
