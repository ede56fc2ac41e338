/**
 * A method that compiled code takes for final, until {@link #override} loads a subclass. It is called on two classes, so
 * the profile suggests no guard.
 */
class Late {
    static Late current = new Late();
    private static final Late[] EARLY = {new Late(), new Late() {}};

    int answer() { return 1; }

    /** For each call that warms the caller up. */
    static void vary(int round) { current = EARLY[round & 1]; }

    static void override() {
        try {
            current = (Late) Class.forName("Late$Overriding").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static class Overriding extends Late {
        int answer() { return 1000; }
    }
}
