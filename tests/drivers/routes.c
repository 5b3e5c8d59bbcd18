/* Prints each row of the server's table of routes: its path, and the name of its argument. */
#include "daemon/server/documents.h"

int main(void)
{
	for (size_t i = 0; i < document_count; i++)
		printf("%s %s\n", documents[i].path, documents[i].argument ?: "-");
	return 0;
}
