#include <jni.h>

static void pause(JNIEnv *env, jclass cls) {
    jmethodID method = (*env)->GetStaticMethodID(env, cls, "pause", "()V");
    (*env)->CallStaticVoidMethod(env, cls, method);
}

JNIEXPORT jbyte JNICALL Java_Main_narrow(JNIEnv *env, jclass cls, jint value) {
    pause(env, cls);
    return (jbyte)value;
}

JNIEXPORT jdouble JNICALL Java_Main_half(JNIEnv *env, jclass cls, jdouble value) {
    pause(env, cls);
    return value / 2;
}

JNIEXPORT jobject JNICALL Java_Main_same(JNIEnv *env, jclass cls, jobject object) {
    pause(env, cls);
    return (*env)->ExceptionCheck(env) ? NULL : (*env)->NewLocalRef(env, object);
}

JNIEXPORT jint JNICALL Java_Main_locked(JNIEnv *env, jclass cls) {
    pause(env, cls);
    return 7;
}
