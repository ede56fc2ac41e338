import java.lang.invoke.MethodType;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;

/** Prints each argument, "CLASS NAME DESCRIPTOR", that names a method of this JDK, by the rule of Group::find. */
public class Matching {
    static String descriptor(Executable method) {
        Class<?> result = method instanceof Method it ? it.getReturnType() : void.class;
        return MethodType.methodType(result, method.getParameterTypes()).toMethodDescriptorString();
    }

    static boolean matches(String holder, String name, String descriptor) {
        Class<?> type;
        try {
            type = Class.forName(holder.replace('/', '.'), false, ClassLoader.getPlatformClassLoader());
        } catch (ClassNotFoundException e) {
            return false;
        }
        List<? extends Executable> named = name.equals("<init>")
                ? List.of(type.getDeclaredConstructors())
                : Arrays.stream(type.getDeclaredMethods()).filter(method -> method.getName().equals(name)).toList();
        if (descriptor.isEmpty()) {
            return named.size() == 1 || named.stream().anyMatch(method -> Modifier.isNative(method.getModifiers()));
        }
        return named.stream().anyMatch(method -> descriptor(method).equals(descriptor));
    }

    public static void main(String[] args) {
        for (String intrinsic : args) {
            String[] parts = intrinsic.split(" ", -1);
            if (matches(parts[0], parts[1], parts[2])) System.out.println(intrinsic);
        }
    }
}
