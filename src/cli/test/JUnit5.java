package sunda.test;

import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Takes the log's file, and then what {@link Filters} takes. */
public final class JUnit5 implements TestExecutionListener, PostDiscoveryFilter {
    private final Log log;
    private final Filters filters;

    private JUnit5(Log log, Filters filters) {
        this.log = log;
        this.filters = filters;
    }

    public static void main(String[] args) throws Exception {
        JUnit5 runner = new JUnit5(new Log(args[0]), new Filters(args));
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        request.selectors(DiscoverySelectors.selectClass(runner.filters.className)).filters(runner, EngineFilter.excludeEngines("junit-vintage"));
        LauncherFactory.create().execute(request.build(), runner);
        runner.log.finish();
    }

    @Override
    public FilterResult apply(TestDescriptor test) {
        for (TestDescriptor part = test; part != null; part = part.getParent().orElse(null)) {
            if (filters.hasRun(part.getUniqueId().toString())) return FilterResult.includedIf(false);
        }
        TestSource source = test.getSource().orElse(null);
        if (!(source instanceof MethodSource)) return FilterResult.includedIf(true);
        MethodSource method = (MethodSource) source;
        return FilterResult.includedIf(filters.accept(method.getClassName(), method.getMethodName()));
    }

    private void write(String kind, TestIdentifier test, String detail) {
        TestSource source = test.getSource().orElse(null);
        String holder = source instanceof MethodSource ? ((MethodSource) source).getClassName() : "";
        log.write(kind, test.getUniqueId(), holder, test.getLegacyReportingName().replace("()", ""), detail);
    }

    /** Whether it is a method that makes its tests as it runs, such as a parameterized one. */
    private static boolean repeats(TestIdentifier test) {
        return !test.isTest() && test.getSource().orElse(null) instanceof MethodSource && !test.getUniqueId().contains("/[dynamic-");
    }

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        for (TestIdentifier root : plan.getRoots()) {
            for (TestIdentifier test : plan.getDescendants(root)) {
                if (test.isTest() || repeats(test)) write("plan", test, "");
            }
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (repeats(test)) write("open", test, "");
        if (test.isTest()) write("start", test, "");
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        write("skip", test, reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable thrown = result.getThrowable().orElse(null);
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            write("fail", test, thrown == null ? "failed" : Log.trace(thrown));
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            write("skip", test, thrown == null ? "aborted" : thrown.getMessage());
        }
        if (test.isTest()) write("end", test, "");
        if (repeats(test)) write("close", test, "");
    }
}
