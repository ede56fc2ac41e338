#include <jni.h>

// A variadic member of JNIEnv is never inlined, so both calls reach JNI from one address in jni.h.
extern "C" JNIEXPORT void JNICALL Java_Main_throughWrappers(JNIEnv *env, jclass cls) {
    jmethodID called = env->GetStaticMethodID(cls, "called", "(BLjava/lang/Object;)V");
    env->CallStaticVoidMethod(cls, called, 200, cls); /* FIRST */
    if (env->ExceptionCheck()) return;
    env->CallStaticVoidMethod(cls, called, 300, cls); /* SECOND */
    if (env->ExceptionCheck()) return;
    env->NewStringUTF("\xff"); /* THIRD */
    env->ExceptionCheck();
}
