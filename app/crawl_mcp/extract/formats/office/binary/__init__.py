"""The formats of Office 97 to 2003, after Microsoft's specifications [MS-DOC], [MS-XLS] and [MS-PPT]."""
