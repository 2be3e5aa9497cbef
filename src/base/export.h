/* Marks a function that a shared library offers. All others are hidden. */
#ifndef LCL_EXPORT_H
#define LCL_EXPORT_H

#ifdef _WIN32
#define LCL_EXPORT __declspec(dllexport)
#else
#define LCL_EXPORT __attribute__((visibility("default")))
#endif

#endif
