#include <jni.h>

JNIEXPORT jboolean JNICALL Java_Main_isVirtual(JNIEnv *env, jclass self, jobject thread) {
    return (*env)->IsVirtualThread(env, thread);
}

JNIEXPORT jint JNICALL Java_Main_callBack(JNIEnv *env, jclass self, jobject action, jstring kept) {
    if ((*env)->PushLocalFrame(env, 4) != 0) return -1;
    jobject copy = (*env)->NewLocalRef(env, kept);
    jmethodID run = (*env)->GetMethodID(env, (*env)->FindClass(env, "java/lang/Runnable"), "run", "()V");
    (*env)->CallVoidMethod(env, action, run);
    copy = (*env)->PopLocalFrame(env, copy);
    return (*env)->ExceptionCheck(env) ? -1 : (*env)->GetStringLength(env, copy);
}

JNIEXPORT void JNICALL Java_Main_enter(JNIEnv *env, jclass self, jobject lock) { (*env)->MonitorEnter(env, lock); }

JNIEXPORT void JNICALL Java_Main_exit(JNIEnv *env, jclass self, jobject lock) { (*env)->MonitorExit(env, lock); }

JNIEXPORT jint JNICALL Java_Main_add(JNIEnv *env, jclass self, jint a, jint b) { return a + b; }
