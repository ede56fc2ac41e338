#include <jni.h>

JNIEXPORT jobject JNICALL Java_Main_reflect(JNIEnv *env, jclass cls) {
    jmethodID id = (*env)->GetStaticMethodID(env, cls, "main", "([Ljava/lang/String;)V");
    return (*env)->ToReflectedMethod(env, cls, id, JNI_FALSE); /* BUG: it is static */
}
