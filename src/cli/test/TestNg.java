package sunda.test;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.testng.IConfigurationListener;
import org.testng.IMethodInstance;
import org.testng.IMethodInterceptor;
import org.testng.ITestContext;
import org.testng.ITestListener;
import org.testng.ITestNGListener;
import org.testng.ITestNGMethod;
import org.testng.ITestResult;
import org.testng.SkipException;
import org.testng.TestNG;

/** Takes the log's file, and then what {@link Filters} takes. It builds against TestNG 6 and 7. */
public final class TestNg implements ITestListener, IConfigurationListener, IMethodInterceptor {
    private final Log log;
    private final Filters filters;
    private final Class<?> tested;
    /** The ID of each invocation that has started. */
    private final Map<ITestResult, String> running = new IdentityHashMap<>();
    private final Map<String, Integer> invocations = new HashMap<>();

    private TestNg(Log log, Filters filters, Class<?> tested) {
        this.log = log;
        this.filters = filters;
        this.tested = tested;
    }

    public static void main(String[] args) throws Exception {
        Filters filters = new Filters(args);
        TestNg runner = new TestNg(new Log(args[0]), filters, filters.testClass());
        TestNG testNg = new TestNG(false);
        testNg.setVerbose(0);
        testNg.setTestClasses(new Class<?>[] {runner.tested});
        testNg.addListener((ITestNGListener) runner);
        testNg.run();
        runner.log.finish();
    }

    private static String holder(ITestNGMethod method) {
        return method.getTestClass().getRealClass().getName();
    }

    private static String id(ITestNGMethod method) {
        return holder(method) + "#" + method.getMethodName();
    }

    /** Keeps the methods that are wanted and those that they depend on, unless one of those has had its turn. */
    @Override
    public List<IMethodInstance> intercept(List<IMethodInstance> all, ITestContext context) {
        List<IMethodInstance> kept = new ArrayList<>();
        for (IMethodInstance candidate : all) {
            ITestNGMethod method = candidate.getMethod();
            if (isSeparate(method.getTestClass().getRealClass()) || !filters.accept(holder(method), method.getMethodName())) continue;
            log.write("plan", id(method), holder(method), method.getMethodName(), "");
            List<IMethodInstance> needed = withDependencies(candidate, all);
            if (needed.stream().noneMatch(each -> filters.hasRun(id(each.getMethod())))) kept.addAll(needed);
        }
        List<IMethodInstance> inOrder = new ArrayList<>(all);
        inOrder.retainAll(kept);
        return inOrder;
    }

    /** TestNG adds the classes inside the given one, but each has a VM of its own unless a factory makes it. */
    private boolean isSeparate(Class<?> holder) {
        return holder.getName().startsWith(tested.getName() + "$")
                && Arrays.stream(holder.getDeclaredConstructors()).anyMatch(each -> each.getParameterCount() == 0);
    }

    private static List<IMethodInstance> withDependencies(IMethodInstance first, List<IMethodInstance> all) {
        List<IMethodInstance> found = new ArrayList<>(List.of(first));
        for (int next = 0; next < found.size(); next++) {
            for (IMethodInstance other : all) {
                if (dependsOn(found.get(next).getMethod(), other.getMethod()) && !found.contains(other)) found.add(other);
            }
        }
        return found;
    }

    /** A dependency is a regular expression, which for a method follows the name of a class. */
    private static boolean dependsOn(ITestNGMethod method, ITestNGMethod other) {
        for (String name : method.getMethodsDependedUpon()) {
            String plain = name.replaceFirst("^([\\w$]+\\.)+(?=[\\w$])", "");
            if (other.getMethodName().equals(plain) || other.getMethodName().matches(plain)) return true;
            if ((holder(other) + "." + other.getMethodName()).matches(name.replace("$", "\\$"))) return true;
        }
        for (String group : method.getGroupsDependedUpon()) {
            if (Arrays.stream(other.getGroups()).anyMatch(each -> each.matches(group))) return true;
        }
        return false;
    }

    private static boolean repeats(ITestResult result) {
        return result.getParameters().length > 0 || result.getMethod().getInvocationCount() > 1;
    }

    private void write(String kind, String id, ITestResult result, String detail) {
        ITestNGMethod method = result.getMethod();
        String round = repeats(result) && id.endsWith("]") ? id.substring(id.lastIndexOf('[')) : "";
        log.write(kind, id, holder(method), method.getMethodName() + round, detail);
    }

    @Override
    public synchronized void onTestStart(ITestResult result) {
        String method = id(result.getMethod());
        write("open", method, result, "");
        if (!repeats(result)) write("close", method, result, "");
        String invocation = method + "[" + invocations.merge(method, 1, Integer::sum) + "]";
        running.put(result, invocation);
        write("start", invocation, result, "");
    }

    /** `kind` is null if it passed. */
    private synchronized void end(ITestResult result, String kind, String detail) {
        if (!running.containsKey(result)) onTestStart(result);
        String invocation = running.remove(result);
        if (kind != null) write(kind, invocation, result, detail);
        write("end", invocation, result, "");
        write("close", id(result.getMethod()), result, "");
    }

    private static String trace(ITestResult result) {
        return result.getThrowable() == null ? "failed" : Log.trace(result.getThrowable());
    }

    @Override
    public void onTestSuccess(ITestResult result) {
        end(result, null, "");
    }

    @Override
    public void onTestFailure(ITestResult result) {
        end(result, "fail", trace(result));
    }

    @Override
    public void onTestSkipped(ITestResult result) {
        Throwable cause = result.getThrowable();
        if (hasFailedToGetArguments(result)) {
            onTestFailure(result);
        } else {
            end(result, "skip", cause == null || cause.getMessage() == null ? "skipped" : cause.getMessage().strip());
        }
    }

    /** TestNG only skips a method whose data provider throws. For a skipped dependency it gives a plain `Throwable`. */
    private static boolean hasFailedToGetArguments(ITestResult result) {
        Throwable cause = result.getThrowable();
        if (cause == null || cause.getClass() == Throwable.class) return false;
        for (Throwable each = cause; each != null; each = each.getCause()) {
            if (each instanceof SkipException) return false;
        }
        return result.getParameters().length < result.getMethod().getConstructorOrMethod().getParameterTypes().length;
    }

    @Override
    public void onTestFailedButWithinSuccessPercentage(ITestResult result) {
        end(result, "skip", "it failed, within its success percentage");
    }

    @Override
    public void onConfigurationFailure(ITestResult result) {
        write("fail", id(result.getMethod()), result, trace(result));
    }

    @Override
    public void onConfigurationSuccess(ITestResult result) {}

    @Override
    public void onConfigurationSkip(ITestResult result) {}

    @Override
    public void onStart(ITestContext context) {}

    @Override
    public void onFinish(ITestContext context) {}
}
