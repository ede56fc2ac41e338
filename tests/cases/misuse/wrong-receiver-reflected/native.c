#include <jni.h>

JNIEXPORT jobject JNICALL Java_Main_reflect(JNIEnv *env, jclass cls, jclass holder) {
    jfieldID id = (*env)->GetStaticFieldID(env, holder, "SIZE", "I");
    return (*env)->ToReflectedField(env, cls, id, JNI_TRUE); /* BUG: cls is not the holder */
}
