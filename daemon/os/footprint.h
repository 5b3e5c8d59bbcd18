/* Gives back the memory that only starting up needed. */
#pragma once

/* Frees the unused heap, and unmaps the code pages of the program and its libraries. Most were
 * touched once, by the dynamic linker or an initialiser. Those in use come back from the page cache
 * on their next use. */
void footprint_shrink(void);
