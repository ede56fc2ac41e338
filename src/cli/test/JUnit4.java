package sunda.test;

import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Takes the log's file, a class, and any {@link Filters}. */
public final class JUnit4 extends RunListener {
    private final Log log;

    private JUnit4(Log log) {
        this.log = log;
    }

    public static void main(String[] args) throws Exception {
        Log log = new Log(args[0]);
        Filters filters = new Filters(args);
        Runner runner = Request.aClass(Class.forName(args[1], false, JUnit4.class.getClassLoader())).getRunner();
        try {
            if (!filters.isEmpty()) new Named(filters).apply(runner);
        } catch (NoTestsRemainException e) {
            log.finish();
        }
        JUnitCore core = new JUnitCore();
        core.addListener(new JUnit4(log));
        core.run(runner);
        log.finish();
    }

    private static final class Named extends Filter {
        private final Filters filters;

        Named(Filters filters) {
            this.filters = filters;
        }

        @Override
        public boolean shouldRun(Description test) {
            if (!test.isTest()) return test.getChildren().stream().anyMatch(this::shouldRun);
            String method = test.getMethodName();
            return filters.accept(test.getClassName(), method == null ? "" : method.replaceFirst("\\[.*", ""));
        }

        @Override
        public String describe() {
            return filters.toString();
        }
    }

    private void write(String kind, Description test, String detail) {
        String name = test.getMethodName();
        log.write(kind, test.getDisplayName(), name == null ? "" : test.getClassName(), name == null ? test.getDisplayName() : name, detail);
    }

    @Override
    public void testStarted(Description test) {
        write("start", test, "");
    }

    @Override
    public void testFinished(Description test) {
        write("end", test, "");
    }

    @Override
    public void testFailure(Failure failure) {
        write("fail", failure.getDescription(), Log.trace(failure.getException()));
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
        write("skip", failure.getDescription(), failure.getMessage());
    }

    @Override
    public void testIgnored(Description test) {
        write("skip", test, "ignored");
    }
}
