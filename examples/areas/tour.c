#include <jni.h>

JNIEXPORT jlong JNICALL
Java_Tour_measure(JNIEnv *env, jclass tour, jobject point, jint factor) {
    (void)tour;
    jclass class = (*env)->GetObjectClass(env, point);
    jmethodID scaled = (*env)->GetMethodID(env, class, "scaled", "(J)J");
    if (!scaled) return 0;
    return 1 + (*env)->CallLongMethod(env, point, scaled, (jlong)factor);
}
