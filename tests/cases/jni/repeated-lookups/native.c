#include <jni.h>
#include <stdio.h>

/* Every name is at one address. */
static const char *text(JNIEnv *env, jstring string, int place) {
    static char buffers[2][100];
    (*env)->GetStringUTFRegion(env, string, 0, (*env)->GetStringLength(env, string), buffers[place]);
    return buffers[place];
}

JNIEXPORT jclass JNICALL Java_Main_find(JNIEnv *env, jclass self, jstring name) {
    return (*env)->FindClass(env, text(env, name, 0));
}

JNIEXPORT jobject JNICALL Java_Main_method(JNIEnv *env, jclass self, jclass holder, jstring name, jstring descriptor,
                                           jboolean is_static) {
    jmethodID id = (is_static ? (*env)->GetStaticMethodID : (*env)->GetMethodID)(env, holder, text(env, name, 0),
                                                                                 text(env, descriptor, 1));
    return id ? (*env)->ToReflectedMethod(env, holder, id, is_static) : NULL;
}

JNIEXPORT jobject JNICALL Java_Main_field(JNIEnv *env, jclass self, jclass holder, jstring name, jstring descriptor,
                                          jboolean is_static) {
    jfieldID id = (is_static ? (*env)->GetStaticFieldID : (*env)->GetFieldID)(env, holder, text(env, name, 0),
                                                                              text(env, descriptor, 1));
    return id ? (*env)->ToReflectedField(env, holder, id, is_static) : NULL;
}

JNIEXPORT jlong JNICALL Java_Main_capacity(JNIEnv *env, jclass self, jobject buffer) {
    return (*env)->GetDirectBufferCapacity(env, buffer);
}

JNIEXPORT jstring JNICALL Java_Main_join(JNIEnv *env, jclass self, jstring first, jstring second) {
    char joined[10000];
    const char *a = (*env)->GetStringUTFChars(env, first, NULL), *b = (*env)->GetStringUTFChars(env, second, NULL);
    snprintf(joined, sizeof joined, "%s%s", a, b);
    (*env)->ReleaseStringUTFChars(env, first, a);
    (*env)->ReleaseStringUTFChars(env, second, b);
    return (*env)->NewStringUTF(env, joined);
}

JNIEXPORT jstring JNICALL Java_Main_decode(JNIEnv *env, jclass self, jbyteArray array) {
    jbyte bytes[16] = {0};
    (*env)->GetByteArrayRegion(env, array, 0, (*env)->GetArrayLength(env, array), bytes);
    return (*env)->NewStringUTF(env, (const char *)bytes);
}
