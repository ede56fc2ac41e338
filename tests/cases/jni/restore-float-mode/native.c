#include <jni.h>
#include <xmmintrin.h>

JNIEXPORT void JNICALL Java_Main_flush(JNIEnv *env, jclass cls) { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }

JNIEXPORT void JNICALL Java_Main_flushAndThrow(JNIEnv *env, jclass cls) {
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"), NULL);
}
