// The `values` of a comparison are a line of CSV, so that one may hold a comma.

export const joinValues = (values) =>
  values.map((value) => (/^$|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value)).join(",");

export const splitValues = (line) =>
  [...`,${line}`.matchAll(/,(?:"((?:[^"]|"")*)"|([^,]*))/g)].map(
    ([, quoted, plain]) => plain ?? quoted.replaceAll('""', '"'),
  );
