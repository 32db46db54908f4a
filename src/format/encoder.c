/*-------------------------------------------------------------------------
 *
 * encoder.c
 *	  Rows to bytes, in any format.
 *
 *-------------------------------------------------------------------------
 */
#include "format/encoder.h"

#include "batch/spell.h"

const DfEncoder *
df_encoder(DfFormat format)
{
	if (format == DF_FORMAT_PARQUET)
		return &df_parquet_encoder;
	return format == DF_FORMAT_CSV ? &df_csv_encoder : &df_json_encoder;
}

void
df_append_extension(DfBuffer *name, const DfWriteSpec *spec)
{
	const char *format = spec->format == DF_FORMAT_CSV ? "csv" : "json";

	if (spec->format == DF_FORMAT_PARQUET)
		df_buffer_printf(name, ".parquet");
	else if (spec->compression == DF_COMPRESSION_NONE)
		df_buffer_printf(name, ".%s", format);
	else
		df_buffer_printf(name, ".%s.%s", format,
						 spec->compression == DF_COMPRESSION_GZIP ? "gz" :
																	"zst");
}

DfStatus
df_unwritable(const DfField *field, DfScalar value, const char *reason,
			  DfError *err)
{
	char room[DF_MAX_SPELT_BYTES];

	if (field->form != DF_FORM_SCALAR || value.state == DF_NULL)
		df_error_set(err, DF_UNWRITABLE,
					 "cannot write a value of column \"%s\"", field->column);
	else
	{
		DfString text = df_spell_scalar(field->type.id, value, room);

		df_error_set(err, DF_UNWRITABLE,
					 "cannot write value \"%.*s%s\" of column \"%s\"",
					 DF_SHOWN(text), field->column);
	}
	df_error_detail(err, "%s", reason);
	return DF_UNWRITABLE;
}
