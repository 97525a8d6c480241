version: v2
app:
  name: Directory
  application_type: Directory
common_hooks: [sqlite_streaming_push]
sources:
  users:
    destination: LocalUser
    source_type: csv
    csv_filepath: ${DATA}/users.csv
    field_mapping:
      id:
        destination_field: unique_id
      email:
        destination_field: name
        transforms:
          - name: lowercase
      active:
        destination_field: is_active
        transforms:
          - name: validate_boolean
      department:
        destination_field: department
        custom_type: STRING
  groups:
    destination: LocalGroup
    source_type: csv
    csv_filepath: ${DATA}/groups.csv
    field_mapping:
      id:
        destination_field: unique_id
      name:
        destination_field: name
  memberships:
    destination: GroupMembership
    source_type: csv
    csv_filepath: ${DATA}/memberships.csv
    field_mapping:
      user_id:
        destination_field: member_id
      group_id:
        destination_field: group_id
