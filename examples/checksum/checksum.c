#include "demo_Checksum.h"

/* Fletcher's 16-bit checksum. */
JNIEXPORT jint JNICALL Java_demo_Checksum_fletcher(JNIEnv *env, jclass class, jbyteArray data) {
    jsize length = (*env)->GetArrayLength(env, data);
    const unsigned char *bytes = (*env)->GetPrimitiveArrayCritical(env, data, NULL);
    if (bytes == NULL) return 0;
    int low = 0, high = 0;
    for (jsize i = 0; i < length; i++) {
        low = (low + bytes[i]) % 255;
        high = (high + low) % 255;
    }
    (*env)->ReleasePrimitiveArrayCritical(env, data, (void *)bytes, JNI_ABORT);
    return high << 8 | low;
}
