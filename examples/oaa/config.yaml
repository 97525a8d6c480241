# headrace run examples/oaa/config.yaml --no-push --print-json
app:
  name: Wiki
  application_type: Wiki
permission_to_veza_map:
  editor: {permissions: [DataRead, DataWrite]}
  reader: {permissions: [DataRead]}
sources:
  users:
    destination: LocalUser
    path: users.csv
    field_mapping:
      login: unique_id
      full_name: name
      email: {map_to_identity: true, transforms: [strip, lowercase]}
      active: {destination_field: is_active, transforms: [validate_boolean]}
      department: {custom_type: STRING}
    generators:
      departments: {generator_type: local_group, source_field: department}
  spaces:
    destination: Resource
    resource_type: space
    path: access.csv
    stream_transforms:
      - distinct: space
      - rowmap: {columns: {unique_id: row.space, name: row.space | title}}
  access:
    destination: PermissionAssignment
    path: access.csv
    field_mapping: {login: identity_id, level: permission, space: resource_id}
