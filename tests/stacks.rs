//! The two stacks are apart, so filling one leaves the other whole.

mod support;

const JAVA: &str = r#"
public class Main {
    static native int useStack(int kilobytes);
    static int depth, deepest, used;

    static void descend() {
        depth++;
        try {
            descend();
        } catch (StackOverflowError overflow) {
            // The deepest frame that can still make a call makes this one.
            deepest = depth;
            used = useStack(1800);
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        useStack(1);
        descend();
        System.out.println((deepest > 10_000) + " " + used);
        depth = used = 0;
        Thread thread = new Thread(Main::descend);
        thread.start();
        thread.join();
        System.out.println((deepest > 10_000) + " " + used);
    }
}"#;

const C: &str = r#"
#include <jni.h>
JNIEXPORT jint JNICALL Java_Main_useStack(JNIEnv *env, jclass cls, jint kilobytes) {
    volatile char area[kilobytes][1024];
    int sum = 0;
    for (int i = kilobytes; i-- > 0;) area[i][0] = 1;
    for (int i = 0; i < kilobytes; i++) sum += area[i][0];
    return sum;
}"#;

#[test]
fn c_has_most_of_its_stack_at_the_deepest_java_recursion() {
    let outcome = support::run_inline(JAVA, C, &["-Xss2m"]);
    assert_eq!(outcome.stdout, "true 1800\ntrue 1800\n", "{}", outcome.stderr);
}
