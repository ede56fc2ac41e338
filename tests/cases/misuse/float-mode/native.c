#include <jni.h>
#include <xmmintrin.h>

JNIEXPORT jfloat JNICALL Java_Main_filter(JNIEnv *env, jclass cls, jfloat sample) {
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); /* BUG: not put back */
    return sample / 2;
}
