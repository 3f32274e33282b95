variable "project" {
  type = string
}

variable "region" {
  type = string
}

resource "terraform_data" "project" {
  input = {
    name   = var.project
    region = var.region
  }
}
