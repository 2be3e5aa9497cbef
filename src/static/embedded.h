/* lunacl's Lua files and kernels, as embed.lua compiles them in. */
#ifndef LCL_EMBEDDED_H
#define LCL_EMBEDDED_H

typedef struct {
  const char *path; /* as in an installed rock: "scrypt/init.lua", "kernels/scrypt/romix_quad.cl" */
  const char *text;
} EmbeddedFile;

/* Ends with a null path. */
extern const EmbeddedFile lcl_embedded_files[];

#endif
