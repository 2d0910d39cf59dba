"""Policy files, and the pure rules that read them."""
