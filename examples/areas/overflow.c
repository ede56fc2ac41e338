#include <jni.h>

/* Each round takes 16 KiB of the native method stack, and one small frame of the JVM stack. */
JNIEXPORT void JNICALL Java_Overflow_throughC(JNIEnv *env, jclass class) {
    volatile char room[16 << 10];
    room[0] = 0;
    jmethodID again = (*env)->GetStaticMethodID(env, class, "throughC", "()V");
    if (again) (*env)->CallStaticVoidMethod(env, class, again);
    room[0]++;
}
