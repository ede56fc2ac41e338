#include <float.h>
#include <xmmintrin.h>

int count_right(double (*eighth)(double)) {
    unsigned before = _mm_getcsr();
    int right = 0;
    for (int round = 0; round < 40000; round++) {
        unsigned flush = round % 10 ? _MM_FLUSH_ZERO_OFF : _MM_FLUSH_ZERO_ON;
        _mm_setcsr(before | flush);
        right += eighth(DBL_MIN) > 0 && _MM_GET_FLUSH_ZERO_MODE() == flush;
    }
    _mm_setcsr(before);
    return right;
}
