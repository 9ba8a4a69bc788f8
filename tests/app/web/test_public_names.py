"""FastAPI derives public names from identifiers, so renaming a route function, class or field breaks clients.

After an intended change of the API, edit public_names.txt to match.
"""

from pathlib import Path


def list_public_names(document):
    """Yield a line for each operation, with its id and parameters, and for each schema, with its properties."""
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            parameters = sorted(parameter["name"] for parameter in operation.get("parameters", ()))
            yield " ".join([f"{method.upper()} {path} {operation['operationId']}:", *parameters])
    for name, schema in document["components"]["schemas"].items():
        yield " ".join([f"{name}:", *sorted(schema.get("properties", ()))])


def test_operation_ids_schema_names_and_property_names_are_unchanged(client):
    expected = Path(__file__).with_name("public_names.txt").read_text(encoding="utf-8").splitlines()
    assert sorted(list_public_names(client.get("/openapi.json").json())) == expected
