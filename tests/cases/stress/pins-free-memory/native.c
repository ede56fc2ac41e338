#include <jni.h>

JNIEXPORT void JNICALL Java_Main_pin(JNIEnv *env, jclass cls, jbyteArray array) {
    (*env)->GetPrimitiveArrayCritical(env, array, NULL);
}
