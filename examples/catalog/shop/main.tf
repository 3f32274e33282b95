variable "db_host" { type = string }
variable "db_username" { type = string }
variable "db_password" { type = string }

resource "terraform_data" "settings" {
  triggers_replace = "postgres://${var.db_username}:${var.db_password}@${var.db_host}/shop"
}
