#include <jni.h>
#include <semaphore.h>
#include <string.h>

static sem_t entered, released;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    return sem_init(&entered, 0, 0) || sem_init(&released, 0, 0) ? JNI_ERR : JNI_VERSION_1_8;
}

JNIEXPORT void JNICALL Java_Main_hold(JNIEnv *env, jclass cls, jbyteArray array, jbyte value) {
    jsize length = (*env)->GetArrayLength(env, array);
    void *bytes = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    sem_post(&entered);
    while (sem_wait(&released)) {}
    memset(bytes, value, length);
    (*env)->ReleasePrimitiveArrayCritical(env, array, bytes, 0);
}

JNIEXPORT void JNICALL Java_Main_awaitEntry(JNIEnv *env, jclass cls) {
    while (sem_wait(&entered)) {}
}

JNIEXPORT void JNICALL Java_Main_releaseOne(JNIEnv *env, jclass cls) { sem_post(&released); }
