version: 1
name: database
id: 3d0c7b1e-6a52-4f0b-8a47-5b9e1c2d7f10
display_name: Database
description: A relational database. The templates use terraform_data, so they make nothing real.
image_url: https://example.com/database.png
documentation_url: https://example.com/database
support_url: https://example.com/support
tags: [sql]
plan_updateable: true

plans:
  - name: small
    id: 3d0c7b1e-6a52-4f0b-8a47-5b9e1c2d7f11
    display_name: Small
    description: One server, for development.
    free: true
    properties: {replicas: 0, max_storage_gb: 50}
  - name: replicated
    id: 3d0c7b1e-6a52-4f0b-8a47-5b9e1c2d7f12
    display_name: Replicated
    description: A server and two replicas, for production.
    bullets: [Backups cannot be turned off.]
    properties: {replicas: 2, max_storage_gb: 2000}
    provision_overrides: {backups: true}

provision:
  plan_inputs:
    - {field_name: replicas, type: integer, required: true, details: How many servers follow the first.}
    - {field_name: max_storage_gb, type: integer, required: true, details: The most that storage_gb may be.}
  user_inputs:
    - field_name: region
      type: string
      default: eu
      prohibit_update: true
      details: Where the data is kept.
      enum: {eu: Europe, us: North America}
    - field_name: storage_gb
      type: integer
      default: 10
      details: The size of the disk.
      constraints: {minimum: 10, multipleOf: 10}
    - {field_name: backups, type: boolean, default: false, details: Whether it is copied each night.}
  computed_inputs:
    - name: fits
      default: ${assert(max_storage_gb - storage_gb >= 0, "this plan has at most ${max_storage_gb} GB")}
    - {name: name, type: string, overwrite: true, default: "db-${region}-${counter.next()}"}
    - {name: admin_password, type: string, overwrite: true, default: "${rand.base64(24)}"}
  template_ref: database/provision.tf
  outputs:
    - {field_name: host, type: string, required: true, details: The server to write to.}
    - {field_name: read_host, type: string, details: "The replicas, if the plan has any."}
    - {field_name: port, type: integer, required: true, details: The port of both.}

bind:
  user_inputs:
    - {field_name: read_only, type: boolean, default: false, details: Whether the user can only read.}
  computed_inputs:
    - {name: host, type: string, overwrite: true, default: '${instance.details["host"]}'}
    - {name: username, type: string, overwrite: true, default: "app-${str.truncate(8, request.binding_id)}"}
    - {name: password, type: string, overwrite: true, default: "${rand.base64(24)}"}
  template_ref: database/bind.tf
  outputs:
    - {field_name: username, type: string, required: true, details: The application's own user.}
    - {field_name: password, type: string, required: true, details: Its password., constraints: {minLength: 32}}

examples:
  - name: Development
    description: A small database with a user that can write.
    plan_id: 3d0c7b1e-6a52-4f0b-8a47-5b9e1c2d7f11
    provision_params: {storage_gb: 20}
    bind_params: {}
