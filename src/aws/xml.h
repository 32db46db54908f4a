/*-------------------------------------------------------------------------
 *
 * xml.h
 *	  Read the XML with which services reply.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_XML_H
#define DF_AWS_XML_H

#include "base/error.h"

/*
 * Called at the end of each element.  "path" is like "/Error/Code".  "text" is
 * what an element without children holds, and is padded.
 */
typedef void (*DfXmlVisitor)(void *argument, const char *path,
							 const char *text);

/*
 * Returns DF_OK, DF_NO_MEMORY, or DF_BAD_DATA if the document is malformed,
 * nested unreasonably, or has a DTD, in which it could define entities.
 */
extern DfStatus df_xml_read(DfString document, DfXmlVisitor visit,
							void *argument);

/* An ISO 8601 time, as microseconds since 1970.  "text" is padded. */
extern bool df_xml_read_time(const char *text, int64_t *micros);

#endif
