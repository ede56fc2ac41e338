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

// The definition of a member does not repeat its result type in the DWARF.
struct Members {
    static jint right(JNIEnv *, jclass, jlong value);
    static jint narrow(JNIEnv *, jclass, jshort value);
};

jint Members::right(JNIEnv *, jclass, jlong value) { return value + 1; }

jint Members::narrow(JNIEnv *, jclass, jshort value) { return value + 2; /* NARROW */ }

static void without_result(JNIEnv *, jclass, jlong) { /* VOID */ }

extern "C" JNIEXPORT void JNICALL Java_Main_bindTo(JNIEnv *env, jclass cls, jint which) {
    void *functions[] = {(void *)Members::right, (void *)Members::narrow, (void *)without_result};
    JNINativeMethod method = {(char *)"registered", (char *)"(J)I", functions[which]};
    env->RegisterNatives(cls, &method, 1);
}
