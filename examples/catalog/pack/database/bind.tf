variable "host" { type = string }
variable "username" { type = string }
variable "password" { type = string }
variable "read_only" { type = bool }

resource "terraform_data" "user" {
  triggers_replace = [var.host, var.username, var.password]
  input            = { read_only = var.read_only }
}

output "username" { value = var.username }
output "password" { value = var.password }
