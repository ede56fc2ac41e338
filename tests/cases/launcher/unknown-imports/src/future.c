#include <jni.h>

#define JOIN(a, b) a##b
#define NAMED(prefix, name) JOIN(prefix, name)

jint NAMED(JVM_First_, NAME)(JNIEnv *env);
jint NAMED(JVM_Second_, NAME)(JNIEnv *env);

JNIEXPORT jint JNICALL NAMED(Java_Main_, NAME)(JNIEnv *env, jclass cls, jboolean first) {
    return first ? NAMED(JVM_First_, NAME)(env) : NAMED(JVM_Second_, NAME)(env);
}
