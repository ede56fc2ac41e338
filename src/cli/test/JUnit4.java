package sunda.test;

import java.util.Collections;
import junit.framework.Test;
import junit.framework.TestSuite;
import org.junit.internal.runners.JUnit38ClassRunner;
import org.junit.internal.runners.SuiteMethod;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.Filterable;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Takes the log's file, and then what {@link Filters} takes. */
public final class JUnit4 extends RunListener {
    private final Log log;

    private JUnit4(Log log) {
        this.log = log;
    }

    public static void main(String[] args) throws Throwable {
        Log log = new Log(args[0]);
        Filters filters = new Filters(args);
        Runner runner = Request.aClass(filters.testClass()).getRunner();
        Filter wanted = new Named(filters);
        try {
            if (!filters.isEmpty() && runner instanceof SuiteMethod) {
                runner = new JUnit38ClassRunner(filter(SuiteMethod.testFromSuiteMethod(filters.testClass()), wanted));
            } else if (!filters.isEmpty()) {
                wanted.apply(runner);
            }
        } catch (NoTestsRemainException e) {
            log.finish();
        }
        // A runner that cannot leave tests out would only end as it did before.
        if (repeats(runner.getDescription(), filters)) log.finish();
        JUnit4 listener = new JUnit4(log);
        listener.plan(runner.getDescription());
        JUnitCore core = new JUnitCore();
        core.addListener(listener);
        core.run(runner);
        log.finish();
    }

    /** JUnit's own filtering does not reach a suite inside a suite. */
    private static Test filter(Test test, Filter wanted) throws NoTestsRemainException {
        if (!wanted.shouldRun(new JUnit38ClassRunner(test).getDescription())) throw new NoTestsRemainException();
        if (test instanceof Filterable) ((Filterable) test).filter(wanted);
        // A subclass may run its tests in a way of its own.
        if (test.getClass() != TestSuite.class) return test;
        TestSuite kept = new TestSuite(((TestSuite) test).getName());
        for (Test part : Collections.list(((TestSuite) test).tests())) {
            if (wanted.shouldRun(new JUnit38ClassRunner(part).getDescription())) kept.addTest(filter(part, wanted));
        }
        return kept;
    }

    private static boolean repeats(Description test, Filters filters) {
        return test.isTest() ? filters.hasRun(test.getDisplayName()) : test.getChildren().stream().anyMatch(part -> repeats(part, filters));
    }

    private void plan(Description test) {
        if (test.isTest() && test.getMethodName() != null) write("plan", test, "");
        test.getChildren().forEach(this::plan);
    }

    private static final class Named extends Filter {
        private final Filters filters;

        Named(Filters filters) {
            this.filters = filters;
        }

        @Override
        public boolean shouldRun(Description test) {
            if (filters.hasRun(test.getDisplayName())) return false;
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
