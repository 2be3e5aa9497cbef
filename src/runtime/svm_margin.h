/* NVIDIA's driver grants SVM that the card has no room for, and may then hang. So there SVM always
 * leaves a part of the card free. */
#ifndef LCL_SVM_MARGIN_H
#define LCL_SVM_MARGIN_H

#include "runtime/pool.h"

/* In bytes; 0 for other drivers. */
size_t lcl_svm_margin(const Device *device);

/* For a try: whether `bytes` more of SVM leave that margin, beside all that this process and others
 * hold. If not, the status is LCL_NO_SVM_LEFT. */
cl_int lcl_check_svm_margin(Pool *pool, size_t bytes);

#endif
