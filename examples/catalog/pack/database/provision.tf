variable "name" { type = string }
variable "region" { type = string }
variable "replicas" { type = number }
variable "storage_gb" { type = number }
variable "backups" { type = bool }
variable "admin_password" { type = string }

resource "terraform_data" "server" {
  triggers_replace = [var.name, var.admin_password]
  input            = { storage_gb = var.storage_gb, backups = var.backups }
}

resource "terraform_data" "replica" {
  count = var.replicas
  input = terraform_data.server.id
}

output "host" { value = "${var.name}.${var.region}.example.com" }
output "read_host" { value = var.replicas > 0 ? "${var.name}-read.${var.region}.example.com" : null }
output "port" { value = 5432 }
