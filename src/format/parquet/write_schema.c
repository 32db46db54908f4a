/*-------------------------------------------------------------------------
 *
 * write_schema.c
 *	  The Parquet types that fields are written as.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/write_schema.h"

#define MAX_INT32_DIGITS 9

static DfStorage
decimal_storage(const DfType *type)
{
	int precision = type->precision < 0 ? DF_WIDEST_DECIMAL : type->precision;
	int scale = type->precision < 0 ? DF_BARE_DECIMAL_SCALE : type->scale;

	if (precision <= MAX_INT32_DIGITS)
		return (DfStorage){DF_PHYSICAL_INT32, 4, precision, scale};
	if (precision <= DF_MAX_DECIMAL_DIGITS)
		return (DfStorage){DF_PHYSICAL_INT64, 8, precision, scale};
	if (precision <= DF_WIDEST_DECIMAL)
		return (DfStorage){DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY, 16, precision,
						   scale};
	return (DfStorage){.physical = DF_PHYSICAL_BYTE_ARRAY};
}

DfStorage
df_choose_storage(const DfField *field)
{
	switch (field->type.id)
	{
		case DF_TYPE_BOOL:
			return (DfStorage){.physical = DF_PHYSICAL_BOOLEAN};
		case DF_TYPE_INT16:
		case DF_TYPE_INT32:
		case DF_TYPE_DATE:
			return (DfStorage){DF_PHYSICAL_INT32, .width = 4};
		case DF_TYPE_INT64:
		case DF_TYPE_TIMESTAMP:
		case DF_TYPE_TIMESTAMPTZ:
			return (DfStorage){DF_PHYSICAL_INT64, .width = 8};
		case DF_TYPE_DECIMAL:
			return decimal_storage(&field->type);
		case DF_TYPE_FLOAT32:
			return (DfStorage){DF_PHYSICAL_FLOAT, .width = 4};
		case DF_TYPE_FLOAT64:
			return (DfStorage){DF_PHYSICAL_DOUBLE, .width = 8};
		default:
			return (DfStorage){.physical = DF_PHYSICAL_BYTE_ARRAY};
	}
}

int
df_count_leaves(const DfField *field)
{
	int count = field->nchildren == 0;

	for (int i = 0; i < field->nchildren; i++)
		count += df_count_leaves(&field->children[i]);
	return count;
}

/* Older readers know only the converted type. */
static void
annotate(DfSchemaElement *element, DfLogicalMember logical, int64_t converted)
{
	element->logical_type.head = (DfThriftHead){true, logical};
	element->converted_type = converted;
}

static void
describe_leaf(const DfField *field, DfSchemaElement *element)
{
	DfStorage storage = df_choose_storage(field);
	DfLogicalType *logical = &element->logical_type;
	DfThriftHead present = {.present = true};
	DfTypeId type = field->type.id;

	element->type = storage.physical;
	if (storage.physical == DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY)
		element->type_length = storage.width;

	if (storage.precision > 0)
	{
		annotate(element, DF_LOGICAL_DECIMAL, DF_CONVERTED_DECIMAL);
		logical->decimal =
			(DfDecimalType){present, storage.scale, storage.precision};
		element->scale = storage.scale;
		element->precision = storage.precision;
	}
	else if (type == DF_TYPE_INT16)
	{
		annotate(element, DF_LOGICAL_INTEGER, DF_CONVERTED_INT_16);
		logical->integer = (DfIntType){present, 16, true};
	}
	else if (type == DF_TYPE_TIMESTAMP || type == DF_TYPE_TIMESTAMPTZ)
	{
		annotate(element, DF_LOGICAL_TIMESTAMP, DF_CONVERTED_TIMESTAMP_MICROS);
		logical->timestamp = (DfTimeType){
			present, type == DF_TYPE_TIMESTAMPTZ, {true, DF_UNIT_MICROS}};
	}
	else if (type == DF_TYPE_DATE)
		annotate(element, DF_LOGICAL_DATE, DF_CONVERTED_DATE);
	else if (type == DF_TYPE_JSON)
		annotate(element, DF_LOGICAL_JSON, DF_CONVERTED_JSON);
	else if (storage.physical == DF_PHYSICAL_BYTE_ARRAY &&
			 field->form != DF_FORM_BYTES)
		annotate(element, DF_LOGICAL_STRING, DF_CONVERTED_UTF8);
}

static DfSchemaElement
new_element(const char *name, int64_t repetition, int nchildren)
{
	DfSchemaElement element;

	df_thrift_init(&df_schema_element_shape, &element);
	element.name = df_string(name);
	element.repetition_type = repetition;
	if (nchildren > 0)
		element.num_children = nchildren;
	return element;
}

static void
write_field(const DfField *field, DfListBuilder *elements)
{
	DfSchemaElement element =
		new_element(field->name != NULL ? field->name : DF_LIST_ELEMENT_NAME,
					DF_OPTIONAL, field->nchildren);

	if (field->form == DF_FORM_LIST)
	{
		annotate(&element, DF_LOGICAL_LIST, DF_CONVERTED_LIST);
		df_list_add(elements, &df_schema_element_shape, &element);
		element = new_element(DF_LIST_GROUP_NAME, DF_REPEATED, 1);
	}
	else if (field->form != DF_FORM_STRUCT)
		describe_leaf(field, &element);
	df_list_add(elements, &df_schema_element_shape, &element);

	for (int i = 0; i < field->nchildren; i++)
		write_field(&field->children[i], elements);
}

void
df_write_schema(const DfWriteSpec *spec, DfListBuilder *elements)
{
	DfSchemaElement root = new_element("schema", DF_ABSENT, spec->nfields);

	df_list_add(elements, &df_schema_element_shape, &root);
	for (int i = 0; i < spec->nfields; i++)
		write_field(&spec->fields[i], elements);
}
